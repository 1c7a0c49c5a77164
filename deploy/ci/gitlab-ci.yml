# Add to .gitlab-ci.yml. The worker needs no GPU, only a route to the host.
# Set the variables ASSAY_SERVER, ASSAY_TOKEN (masked) and ASSAY_ARCHIVE_URL (your copy of
# `./dev package`'s archive).
kernels:
  image: buildpack-deps:bookworm-curl
  interruptible: true
  before_script:
    - curl -fsSL "$ASSAY_ARCHIVE_URL" | tar -xz -C /usr/local --strip-components=1
  script:
    # A merge request is red only for the failures that its target does not have.
    - target=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    - >-
      assay run tests/kernels --tls --device cuda --keep-going
      ${target:+--known-failures "branch=$target"}
      --junit assay.xml --html assay.html
  retry:
    max: 1
    exit_codes: 3 # The service's fault, not a kernel's.
  artifacts:
    when: always
    paths: [assay.html]
    reports:
      junit: assay.xml
