FROM python:3.15-slim-trixie

# torch.compile needs a C++ compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*

# On its own layer, which a change to the source leaves cached.
RUN pip install --no-cache-dir torch

COPY . /src
RUN pip install --no-cache-dir '/src[server,pretrained,molecules]' \
    && useradd --create-home --uid 1000 taskloom \
    && install --directory --owner taskloom /data/files /data/home /data/huggingface

USER taskloom
WORKDIR /home/taskloom
ENV TASKLOOM_HOME=/data/home HF_HOME=/data/huggingface
EXPOSE 8000
CMD ["taskloom", "serve", "--host", "0.0.0.0"]
