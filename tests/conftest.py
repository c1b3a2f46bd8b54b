import os
import tempfile
from pathlib import Path

from hypothesis import settings

# One cache for all workers and runs. Its keys change with the source, so it is never stale.
# Hypothesis would scan each built module for constants, but skips a folder named "tests".
os.environ["SYMGBIC_CACHE"] = str(Path(tempfile.gettempdir()) / "symgbic-cache" / "tests")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
