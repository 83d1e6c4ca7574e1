# Two replicas of the team server behind Caddy. Copy example.env to .env, and fill it in.
name: skillsync

x-replica: &replica
  build:
    context: ..
    dockerfile: deploy/Containerfile
  command:
    - --registry=${GIT_HOST_URL:?}/${REGISTRY_PATH:?}
    - --public-url=https://${SKILLS_HOST:?}
    - --oidc-issuer=${OIDC_ISSUER:?}
    - --oidc-client-id=${OIDC_CLIENT_ID:?}
    - --oidc-domain=${OIDC_DOMAIN:-}
  environment:
    SKILLSYNC_OIDC_CLIENT_SECRET: ${OIDC_CLIENT_SECRET:?}
    # The replicas publish no port, so requests come through Caddy.
    FORWARDED_ALLOW_IPS: "*"
    GIT_COMMITTER_NAME: skillsync
    GIT_COMMITTER_EMAIL: ${GIT_EMAIL:?}
    # Git gives these credentials to the registry's host, and to no other.
    GIT_USERNAME: ${GIT_USERNAME:?}
    GIT_PASSWORD: ${GIT_PASSWORD:?}
    GIT_CONFIG_COUNT: "1"
    GIT_CONFIG_KEY_0: credential.${GIT_HOST_URL:?}.helper
    GIT_CONFIG_VALUE_0: '!f() { printf "username=%s\npassword=%s\n" "$$GIT_USERNAME" "$$GIT_PASSWORD"; }; f'
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Requests get 30 seconds to finish, and then outcomes are pushed.
  stop_grace_period: 1m

services:
  one:
    <<: *replica
    volumes: ["one:/data", "tokens:/tokens"]
  two:
    <<: *replica
    volumes: ["two:/data", "tokens:/tokens"]
  caddy:
    image: docker.io/library/caddy:2
    environment:
      SKILLS_HOST: ${SKILLS_HOST:?}
      SKILLS_REPLICAS: one:8765 two:8765
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "caddy:/data"]
    depends_on: [one, two]
    restart: unless-stopped

volumes:
  one:
  two:
  tokens:
  caddy:
