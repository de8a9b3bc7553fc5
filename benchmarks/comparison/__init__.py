"""The parts of `recognizers.py`."""
