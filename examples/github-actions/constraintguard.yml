name: ConstraintGuard

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      # Replace OWNER with the account that hosts this package's repository, and the tag with a commit to pin it.
      - uses: OWNER/constraintguard@v2.0.0
        with:
          # Adding the label accepts the commits that exist at that moment. A later push is checked again.
          accept: ${{ github.event.label.name == 'constraintguard-accepted' && '**' || '' }}
