//! Who answers turns and builds tasks.
