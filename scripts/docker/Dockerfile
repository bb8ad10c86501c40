# Untested: this image has never been built. From the top of the repository:
#   docker build --file scripts/docker/Dockerfile --tag oxagen .
FROM python:3.12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git ca-certificates \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[postgres]"

RUN useradd --create-home oxagen && install --directory --owner oxagen --mode 700 /data
USER oxagen
ENV OXAGEN_HOME=/data
VOLUME /data
EXPOSE 8750

HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/readyz', timeout=5)"]
ENTRYPOINT ["oxagen"]
CMD ["serve", "--host", "0.0.0.0"]
