"""What several families of learners share: bins, embeddings, links and L-BFGS."""
