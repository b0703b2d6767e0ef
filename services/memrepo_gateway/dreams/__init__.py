"""The routes of dreams, and the worker that publishes the daily digests."""
