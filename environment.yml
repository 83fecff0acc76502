# conda-forge's openai-agents is too old for the course, so pip installs the pinned versions.
name: agents-sdk-companion
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.16
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[test]
