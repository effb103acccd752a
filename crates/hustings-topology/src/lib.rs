//! Network builders, port labellings, id layouts and graph file readers for hustings.

mod graph;
