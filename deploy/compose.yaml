# A cluster on one machine: a head, workers, an object store and the live page.
# It needs RAY_AUTH_TOKEN, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; see docs/clusters.md.
name: anneal-sweep

x-image: &image
  image: anneal-sweep:0.2.0
  pull_policy: never
  init: true
  restart: unless-stopped

x-token: &token
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a random value}

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?set it to a random value}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?set it to a random value}

x-store: &store
  AWS_ENDPOINT_URL: http://store:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

services:
  head:
    <<: *image
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command: ray start --head --block --num-cpus=0 --dashboard-host=0.0.0.0
    environment:
      <<: [*token, *keys, *store]
    ports: ["127.0.0.1:8265:8265"]
    shm_size: 2gb
    healthcheck:
      test: [CMD, ray, health-check, --address=head:6379]
      interval: 10s
      start_period: 30s
    depends_on: [store]

  worker:
    <<: *image
    command: ray start --block --address=head:6379 --num-cpus=${WORKER_CPUS:-2}
    environment: *token
    shm_size: 2gb
    deploy:
      replicas: 2
    depends_on:
      head:
        condition: service_healthy

  store:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 gateway checks keys, so SeaweedFS's other servers listen on loopback.
    command: >-
      server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=0
      -master.volumeSizeLimitMB=1024 -master.volumePreallocate=false -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    working_dir: /data
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["results:/data"]
    restart: unless-stopped

  page:
    <<: *image
    command: sweep serve s3://sweeps --host 0.0.0.0 --port 8050
    environment:
      <<: [*keys, *store]
    ports: ["127.0.0.1:8050:8050"]
    depends_on: [store]

volumes:
  results:
