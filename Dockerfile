# The four commands, static, for a user who is not root.
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -pgo=cmd/ingest/default.pgo -ldflags "-s -w -X tally/internal/cli.version=$VERSION" -o /out/ ./cmd/...
COPY deploy/notices.sh deploy/
RUN sh deploy/notices.sh >THIRD-PARTY-NOTICES.txt

# Alpine brings the shell for with-secrets and the wget for health checks.
FROM alpine:3.22
# A new volume takes the owner of the directory that it is mounted on.
RUN apk add --no-cache tzdata \
 && adduser -D -u 65532 tally \
 && mkdir /data /secrets \
 && chown tally /data /secrets
COPY --from=build /out/ /usr/local/bin/
COPY --from=build /src/THIRD-PARTY-NOTICES.txt /usr/local/share/doc/tally/
COPY --chmod=755 deploy/with-secrets /usr/local/bin/
USER 65532
ENV TALLY_DATA=/data
CMD ["ingest", "--help"]
