"""The learners, with a folder for each family. `registry` lists them."""
