"""General models, with a prior and a hyperprior of their own."""
