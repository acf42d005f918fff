format: jb-book
root: book/index
parts:
  - caption: The idea
    chapters:
      - file: book/introduction
      - file: book/method
  - caption: I. Memory
    chapters:
      - file: notebooks/walkthrough
      - file: notebooks/main
      - file: notebooks/correlated
  - caption: Closing
    chapters:
      - file: book/limitations
      - file: book/references
  - caption: Manual
    chapters:
      - file: book/manual/reproducing
      - file: book/manual/policies
