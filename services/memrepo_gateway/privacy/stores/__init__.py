"""One `DriveDataStore` for each place that holds something of a drive. Start with `interface.py`."""
