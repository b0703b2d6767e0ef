"""What a question to the model can fail with. Each message is a sentence for the dream's report, and quotes nothing."""


class ModelError(Exception):
    """A question got no answer."""


class Overflow(ModelError):
    """The prompt was too long for the model, or the answer did not fit its cap. A smaller question may succeed."""


class Unanswered(ModelError):
    """The model refused, or gave no valid answer after one correction. Only this question is lost."""


class Unavailable(ModelError):
    """The model cannot be reached or used, so no further question is worth asking."""


class OverBudget(ModelError):
    """The dream has too few tokens left for this question, or its time has run out."""


class OutOfTokens(OverBudget):
    """It is the tokens that have run out."""
