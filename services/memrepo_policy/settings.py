from memrepo_runtime.settings import RuntimeSettings


class Settings(RuntimeSettings):
    pass
