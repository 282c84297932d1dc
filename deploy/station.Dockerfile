# From the repository's root:  docker build -f deploy/station.Dockerfile -t panthoot-station .
ARG CUDA=13.0.1

# pycuda is compiled, which needs the whole toolkit.
FROM nvidia/cuda:${CUDA}-devel-ubuntu24.04 AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++ python3-dev python3-venv
ARG EXTRA=gpu
RUN --mount=target=/source python3 -m venv /opt/panthoot \
    && /opt/panthoot/bin/pip install --no-cache-dir "/source[${EXTRA}]"

FROM nvidia/cuda:${CUDA}-runtime-ubuntu24.04
RUN apt-get update && apt-get install -y --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --home-dir /var/lib/panthoot panthoot
COPY --from=build /opt/panthoot /opt/panthoot
USER panthoot
VOLUME /var/lib/panthoot
# `video` is for NVDEC.
ENV PATH=/opt/panthoot/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=compute,utility,video PANTHOOT_MONITOR_PORT=9100
HEALTHCHECK --start-period=60m CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9100/health')"]
ENTRYPOINT ["panthoot"]
CMD ["agent", "run", "/inbox", "--config", "/etc/panthoot/station.toml"]
