"""The likelihood of the hyperparameters, in which every θ_i has been integrated out."""
