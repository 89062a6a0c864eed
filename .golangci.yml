version: "2"

run:
  build-tags: [compat, torture]
  # Several checkouts on one machine may lint at once.
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # A socket buffers nothing in this process, so a failed Close loses nothing. Files are checked.
        - (net.Conn).Close
        - (net.Listener).Close
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
