"""Lists the words that can stand where a credential could, and are not credentials."""

# Words that a placeholder or the name of a variable is made of: YOUR_API_KEY, new_password, changeme.
FILLER = frozenset(
    """
    a access account actual admin api app auth bar baz bearer change changeme client code confirm contraseña
    credential credentials current database db de default dummy empty enter env example fake false foo goes here
    hidden id insert kennwort key masked me mock mot my mypass mypassword name new nil no none not null old omitted
    pass passe passphrase passwd password passwort placeholder private pw pwd redacted refresh removed replace sample
    secret senha set sk some string tbd test the this todo token true undefined unset user username value with yes
    пароль
    """.split()  # noqa: SIM905
)

# Words that describe a password where one could stand. Those with a telling ending (-ed, -ing, -able) need no entry.
ORDINARY = frozenset(
    """
    about above absent again all already also always ambiguous an and any anything anywhere are argument as ask at
    auto available awful bad bcrypt be because been before being below best better bitwarden blank bool boolean both
    broken but by bytes can cannot case char character clear cleartext common complex confidential correct critical
    day different digit down due dumb dynamic easier easy either else elsewhere enough equal error essential
    everywhere expire fail field file fine first flag for forgotten found fresh from fun garbage gibberish given gone
    good great guess hard harder has hash have hex how identical if important in incomplete incorrect input insecure
    inside int integer invalid irrelevant is issue it its just keepass kept keychain known lame lastpass later leak
    lengthy less like local long longer lost lowercase mandatory manual may maybe mine more must necessary needs never
    next nonsense nothing now nowhere number numeric object obsolete of off offline ok okay on once one online only
    open optional or other our ours out over overdue parameter part per personal plain plaintext please policy poor
    present problem prompt public random read ready really reset right safe safer same scrypt secure see sent separate
    shall short shorter should shown simple so something somewhere special stale standard static still stolen str
    strong stronger stupid sufficient taken temporary terrible text than that their theirs then there these they to
    too tricky trivial type unique unknown unnecessary unsafe up uppercase upstairs use valid varchar vault very via
    was weak weaker weird what whatever when where which why will without worse written wrong you your yours
    """.split()  # noqa: SIM905
)

# The passwords that databases and brokers come with for development, which are mostly their own names.
STOCK = frozenset(
    """
    airflow cassandra changeit clickhouse elastic grafana guest keycloak localstack mariadb minio minio123 minioadmin
    mongo mongodb mysql neo4j oracle postgis postgres postgresql rabbit rabbitmq redis
    """.split()  # noqa: SIM905
)
