"""The dreaming service. It joins the bus and answers its probes; it takes no work yet."""
