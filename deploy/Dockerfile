# One image for the head, the workers and the live page. From the repository's root:
#   docker build -f deploy/Dockerfile -t anneal-sweep:0.2.0 .
FROM python:3.11.13-slim-bookworm

# KubeRay's health probes call wget. Debian keeps only its latest build, so a pin would break.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 sweep

WORKDIR /opt/anneal-sweep
COPY deploy/requirements.txt ./
RUN pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY solvers solvers
COPY sweep sweep
RUN pip install --no-cache-dir --no-deps . && pip check

USER 1000
WORKDIR /home/sweep
# With this file in place, a head does not ask cloud metadata addresses where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL="" \
    NUMBA_CACHE_DIR=/tmp/numba
CMD ["sweep", "--help"]
