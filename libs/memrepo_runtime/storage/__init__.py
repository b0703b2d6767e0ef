"""JetStream's streams, key-value buckets and blobs, with retries. Start at `stores.py`, which opens all of them."""
