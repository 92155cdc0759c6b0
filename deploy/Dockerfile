# From the checkout: docker build -f deploy/Dockerfile -t harvester .
FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY harvester harvester
COPY pipelines pipelines
COPY sitemaps sitemaps
COPY spiders spiders
RUN python -m venv /opt/harvester && /opt/harvester/bin/pip install --no-cache-dir --constraint requirements.lock ".[database,fleet,notify,office,pdf,research,speed]"

FROM python:3.12-slim AS plain
COPY --from=build /opt/harvester /opt/harvester
RUN useradd --uid 10001 harvester && install --directory --owner harvester /archive
USER harvester
ENV PATH=/opt/harvester/bin:$PATH HARVESTER_ARCHIVE=/archive XDG_CACHE_HOME=/tmp
VOLUME /archive
ENTRYPOINT ["harvester"]
CMD ["crawl"]

FROM build AS build-with-browser
RUN /opt/harvester/bin/pip install --no-cache-dir --constraint requirements.lock ".[render]"

# For rendering and qa. In a container Chromium has no sandbox of its own: set browser_sandbox = false.
FROM plain AS with-browser
USER root
RUN apt-get update && apt-get install -y --no-install-recommends chromium fonts-dejavu-core && rm -rf /var/lib/apt/lists
COPY --from=build-with-browser /opt/harvester /opt/harvester
USER harvester
ENV HOME=/tmp

# The last stage is the one that is built by default.
FROM plain
