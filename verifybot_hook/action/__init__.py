"""The GitHub Action's logic. action.yml runs `install.py`, and then each function in `steps.py`."""
