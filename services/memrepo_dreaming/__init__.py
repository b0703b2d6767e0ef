"""The dreaming service: plans a dream for each digest, and saves it as any other writer would."""
