# From the checkout: docker build -f deploy/Dockerfile -t harvester .
FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY harvester harvester
COPY pipelines pipelines
COPY sitemaps sitemaps
COPY spiders spiders
RUN python -m venv /opt/harvester && /opt/harvester/bin/pip install --no-cache-dir --constraint requirements.lock ".[database,fleet,notify,office,pdf,research,speed]"

FROM python:3.12-slim
COPY --from=build /opt/harvester /opt/harvester
RUN useradd --uid 10001 harvester && install --directory --owner harvester /archive
USER harvester
ENV PATH=/opt/harvester/bin:$PATH HARVESTER_ARCHIVE=/archive XDG_CACHE_HOME=/tmp
VOLUME /archive
ENTRYPOINT ["harvester"]
CMD ["crawl"]
