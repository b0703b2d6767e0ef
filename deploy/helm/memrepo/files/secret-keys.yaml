# Which keys of the Secret each service is given.
required: [API_KEY, TOKEN_SECRET]
all: [CREDENTIAL_PATTERNS]
gateway: [API_KEY, PLATFORM_KEYS, TOKEN_SECRET, PREVIOUS_TOKEN_SECRETS]
dreaming: [DREAM_API_KEY]
doctor: [DREAM_API_KEY]
