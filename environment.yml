# From the top of a checkout: micromamba create -f environment.yml
name: footfall
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[lab,test]
