- id: fairpolicy-fmt
  name: fairpolicy fmt
  description: Lay policy files out in the one style.
  entry: fairpolicy fmt
  language: python
  files: \.fair$
  # A history holds the versions that were signed.
  exclude: \.history/

- id: fairpolicy-lint
  name: fairpolicy lint
  description: Refuse a policy that does not compile.
  entry: fairpolicy lint
  language: python
  files: \.fair$
  exclude: \.history/

- id: fairpolicy-test
  name: fairpolicy test
  description: Run the examples that a policy holds.
  entry: fairpolicy test
  language: python
  files: \.fair$
  exclude: \.history/
