      - uses: astral-sh/setup-uv@v7
@TOOLS@
      - name: Install the harness
        env:
          HARNESS_SOURCE: @SOURCE@
        run: |
          case "$HARNESS_SOURCE" in
            git+*://* | https://* | ./* | /*) uv tool install -- "$HARNESS_SOURCE" ;;
            *) echo "::error::Set the repository variable HARNESS_SOURCE to a git URL or a path."; exit 1 ;;
          esac
