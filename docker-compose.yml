# Put TASKLOOM_API_KEY, POSTGRES_PASSWORD and REDIS_PASSWORD in .env; see docs/operations.md.
name: taskloom

x-settings: &settings
  TASKLOOM_DATABASE_URL: postgresql+psycopg://taskloom@postgres:5432/taskloom
  PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
  TASKLOOM_BROKER_URL: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 32}@redis:6379/0
  TASKLOOM_STORAGE_URL: ${TASKLOOM_STORAGE_URL:-/data/files}
  # These are passed on only if they are set.
  AWS_ENDPOINT:
  AWS_REGION:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  HF_TOKEN:
  HF_ENDPOINT:
  HF_HUB_OFFLINE:
  HF_HUB_DOWNLOAD_TIMEOUT:
  OMP_NUM_THREADS:
  TASKLOOM_LOG_LEVEL:
  TASKLOOM_NICE:
  TASKLOOM_LEASE_SECONDS:
  TASKLOOM_CHECKPOINT_SECONDS:
  TASKLOOM_MAX_CRASHES:
  TASKLOOM_JOB_MEMORY_BYTES:
  TASKLOOM_MAX_MODEL_BYTES:

x-taskloom: &taskloom
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - files:/data/files
    - huggingface:/data/huggingface
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-checks: &checks
  interval: 15s
  timeout: 15s
  retries: 4
  start_period: 60s

x-worker: &worker
  <<: *taskloom
  command: [taskloom, worker]
  healthcheck:
    <<: *checks
    test: [CMD, python, -m, taskloom.worker.health]

services:
  gateway:
    <<: *taskloom
    command: [taskloom, serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      TASKLOOM_API_KEY: ${TASKLOOM_API_KEY:?make one with openssl rand -hex 32}
      TASKLOOM_SERVE_KEY:
      TASKLOOM_ALLOWED_HOSTS:
      TASKLOOM_PRETRAINED_MODELS:
      TASKLOOM_INFERENCE_THREADS:
      TASKLOOM_INFERENCE_BACKLOG:
      TASKLOOM_MODEL_CACHE_BYTES:
      TASKLOOM_MAX_UPLOAD_BYTES:
      TASKLOOM_MAX_UNPACKED_BYTES:
      TASKLOOM_MAX_PIXELS:
      TASKLOOM_MAX_ROWS:
      TASKLOOM_MAX_COLUMNS:
      TASKLOOM_MAX_CELLS:
      TASKLOOM_MAX_JSON_BYTES:
      TASKLOOM_MAX_TENSOR_BYTES:
      TASKLOOM_MAX_RESPONSE_BYTES:
      TASKLOOM_MAX_COUNT:
      TASKLOOM_MAX_QUEUED:
      TASKLOOM_SILENCE_SECONDS:
    ports:
      - ${TASKLOOM_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *worker
    environment:
      <<: *settings
      TASKLOOM_DEVICE: cpu
    deploy:
      replicas: 2

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    environment:
      <<: *settings
      TASKLOOM_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: taskloom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, taskloom]

  # It keeps nothing: a message only wakes a worker, and lost ones are sent again.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?make one with openssl rand -hex 32}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

volumes:
  files:
  huggingface:
  postgres:
