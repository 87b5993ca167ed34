rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions, and the examples' stand-in for this one, may be named by tag.
        "actions/*": ref-pin
        "OWNER/verifybot": ref-pin
