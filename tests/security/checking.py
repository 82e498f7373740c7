def check(project, guard):
    """What `harness check` says of the uncommitted work, with only one guard's findings."""
    said = project.harness("check", "--json", code=None).json
    return said | {"findings": [finding for finding in said["findings"] if finding["guard"] == guard]}
