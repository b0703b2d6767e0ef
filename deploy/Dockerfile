# From the repository's root: docker build -f deploy/Dockerfile -t memrepo .
# BASE is any Debian or Ubuntu image with Python 3.11 or later.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends git tini
# git's package brings Perl, which none of the commands that memrepo runs needs. The files in status.d tell
# vulnerability scanners which packages the two programs are from.
RUN mkdir -p /programs/var/lib/dpkg/status.d \
    && cp --parents --recursive /usr/bin/git /usr/bin/tini /usr/share/git-core/templates /programs \
    && for package in git tini; do dpkg --status $package > /programs/var/lib/dpkg/status.d/$package; done
COPY . /source
# More providers for the dream's model, such as --build-arg EXTRAS=bedrock,mistral
ARG EXTRAS=
RUN python3 -m venv /opt/memrepo \
    && /opt/memrepo/bin/pip install --no-cache-dir --no-compile --constraint /source/constraints.txt \
        "/source${EXTRAS:+[$EXTRAS]}" \
    && /opt/memrepo/bin/pip uninstall --yes pip setuptools
RUN /opt/memrepo/bin/memrepo install-model /opt/memrepo/model

FROM ${BASE}
LABEL org.opencontainers.image.title="memrepo" \
      org.opencontainers.image.description="Memory for agent platforms"
COPY --from=build /programs /
COPY --from=build /opt/memrepo /opt/memrepo
# /tmp is the only folder that is written to.
ENV PATH=/opt/memrepo/bin:$PATH HOME=/tmp MEMREPO_SEARCH_MODEL=/opt/memrepo/model
# Python cannot cache bytecode on a read-only root. This compiles what a start imports, and no more.
RUN git --version && python3 -c "import memrepo_cli.main, memrepo_cli.commands.serve, memrepo_gateway.app, \
memrepo_policy.app, memrepo_drive.app, memrepo_drive.search.encoder, memrepo_dreaming.app, \
memrepo_dreaming.provider.client, opentelemetry.exporter.otlp.proto.http.trace_exporter"
USER 10001:10001
EXPOSE 8080
# tini reaps the children of a git that was stopped.
ENTRYPOINT ["tini", "-s", "--", "memrepo"]
CMD ["--help"]
