//! Leader election and coordination on tokio: verified classical algorithms and an embeddable service.
