# docker build -t slowlens .
# docker run --rm -i slowlens < slow.log

FROM rust:1-alpine AS build
RUN apk add --no-cache gcc musl-dev
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package slowlens && mkdir -m 1777 /scratch-tmp

# The binary is static and holds its own root certificates, so only named time zones need files.
FROM alpine:3 AS zones
RUN apk add --no-cache tzdata

FROM scratch
COPY --from=zones /usr/share/zoneinfo /usr/share/zoneinfo
COPY --from=build --chown=65534:65534 /scratch-tmp /tmp
COPY --from=build /source/target/release/slowlens /slowlens
USER 65534:65534
WORKDIR /tmp
ENTRYPOINT ["/slowlens"]
