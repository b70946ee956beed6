//! What is inferred from documents.
