# Both images, from the repository's root:
#   docker build -f deploy/images/Dockerfile --target server -t warpline-server .
#   docker build -f deploy/images/Dockerfile --target agent -t warpline-agent .

# What the programs run on: any image with glibc 2.28 or later, a shell and coreutils.
ARG BASE=docker.io/library/debian:12-slim
# What they are built on, which must be Debian 12.
ARG BUILD_BASE=docker.io/library/debian:12-slim
# Any image with the CUDA Toolkit's headers and CUPTI in /usr/local/cuda.
ARG CUDA_IMAGE=docker.io/nvidia/cuda:12.8.1-devel-ubuntu24.04

FROM ${CUDA_IMAGE} AS cuda

FROM ${BUILD_BASE} AS build
COPY deploy/install-packages.sh /src/deploy/
RUN bash -ec 'source /src/deploy/install-packages.sh; install_packages "${BUILD_PACKAGES[@]}"'
COPY web/install-packages web/package.json web/package-lock.json /src/web/
RUN /src/web/install-packages
COPY . /src
# Whether the agent's image carries CUPTI, for programs that bring none: yes or no.
ARG CUPTI=yes
ARG CMAKE_FLAGS=
ARG CCACHE_DIR=/var/cache/ccache
RUN --mount=type=bind,from=cuda,source=/usr/local/cuda,target=/usr/local/cuda \
    --mount=type=cache,target=/var/cache/ccache \
    /src/deploy/images/build-stage /out ${CUPTI} ${CMAKE_FLAGS}

FROM ${BASE} AS runtime
USER root
RUN echo 'warpline:x:7460:7460:Warpline:/tmp:/usr/sbin/nologin' >>/etc/passwd && \
    echo 'warpline:x:7460:' >>/etc/group && \
    install -d -o 7460 -g 7460 -m 700 /var/lib/warpline /var/lib/warpline-agent && \
    install -d -o 7460 -g 7460 /var/lib/warpline-share
# The public authorities, for a base that has none in the places where the programs look.
RUN --mount=type=bind,from=build,source=/etc/ssl/certs,target=/mnt \
    [ -s /etc/ssl/certs/ca-certificates.crt ] || [ -s /etc/pki/tls/certs/ca-bundle.crt ] || \
    [ -s /etc/ssl/ca-bundle.pem ] || install -D -m 644 -t /etc/ssl/certs /mnt/ca-certificates.crt
USER 7460:7460
WORKDIR /tmp

FROM runtime AS server
# What a replica loads for --catalog and --blobs. A base without apt has to bring them itself.
USER root
RUN if command -v apt-get; then \
      apt-get update -qq && \
      DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends libpq5 libcurl4 && \
      rm -rf /var/lib/apt/lists/*; \
    fi
USER 7460:7460
COPY --from=build /out/server/ /usr/local/
EXPOSE 7460
ENTRYPOINT ["warpline-server"]
CMD ["--data=/var/lib/warpline", "--listen=0.0.0.0:7460"]

FROM runtime AS agent
COPY --from=build /out/agent/ /usr/local/
# NVIDIA's container runtime then adds the driver's libraries and every GPU. Vulkan needs `graphics`.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
ENTRYPOINT ["warpline-agent"]
CMD ["--spool=/var/lib/warpline-agent/spool"]
