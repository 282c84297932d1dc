# From the repository's root:  docker build -f deploy/hq.Dockerfile -t panthoot-hq .
FROM python:3.15-slim
RUN --mount=target=/source pip install --no-cache-dir "/source[postgres]" \
    && useradd --uid 1000 --create-home --home-dir /var/lib/panthoot panthoot
USER panthoot
WORKDIR /var/lib/panthoot
VOLUME /var/lib/panthoot
ENV PANTHOOT_DATA=/var/lib/panthoot/data PANTHOOT_HOST=0.0.0.0
EXPOSE 8000
HEALTHCHECK --start-period=30m CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["panthoot"]
CMD ["hq", "serve"]
