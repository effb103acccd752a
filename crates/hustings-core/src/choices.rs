//! Enums that are chosen by name.

/// Implements `FromStr`, with a suggestion for a mistyped name, and `Display` for a plain enum.
#[doc(hidden)]
#[macro_export]
macro_rules! choices {
    ($type:ty, $what:literal, { $($name:literal => $variant:ident),+ $(,)? }) => {
        impl ::std::str::FromStr for $type {
            type Err = $crate::Refusal;

            fn from_str(name: &str) -> Result<Self, $crate::Refusal> {
                $crate::Refusal::choose($what, name, &[$(($name, Self::$variant)),+])
            }
        }

        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }
    };
}
