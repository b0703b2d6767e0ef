# After nats-values.yaml: JetStream encrypts its files with the key in the Secret `memrepo-nats-encryption`.
config:
  jetstream:
    merge:
      cipher: aes
      key: << $JETSTREAM_KEY >>

container:
  env:
    JETSTREAM_KEY:
      valueFrom:
        secretKeyRef: {name: memrepo-nats-encryption, key: JETSTREAM_KEY}
