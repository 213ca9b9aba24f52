services:
  web: {run: perl scripts/serve.pl}
