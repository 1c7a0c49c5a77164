# From the repository's root: docker build -f deploy/docker/Dockerfile -t assay .
# Both stages have the toolkit, because the daemon compiles the CUDA sources that users send.
# For a CPU-only image, pass --build-arg BASE=debian:12.
ARG BASE=nvidia/cuda:12.6.3-devel-ubuntu24.04

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM ${BASE}
RUN --mount=from=build,source=/src/build/packages,target=/packages \
    useradd --system --uid 7447 --user-group --create-home --home-dir /var/lib/assay assay \
    && mkdir -m 700 /var/lib/assay-proc /var/lib/assay-proc/proc \
    && apt-get update \
    && apt-get install -y --no-install-recommends /packages/*.deb \
    && rm -rf /var/lib/apt/lists/*
USER 7447
VOLUME /var/lib/assay
EXPOSE 7447 7448
ENTRYPOINT ["assayd", "--state-dir", "/var/lib/assay"]
