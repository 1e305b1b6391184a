import os
import sys
from pathlib import Path

# Four virtual chips, whatever the machine has. JAX reads these when it is first imported.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
sys.path.insert(0, str(Path(__file__).parents[1]))
