//! Enums that are stored as text.

/// Defines an enum, with the text that stands for each variant in the database.
macro_rules! stored_enum {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// The text that is stored for it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),*
                }
            }

            pub(super) fn from_column(text: String) -> $crate::error::Result<Self> {
                match text.as_str() {
                    $($text => Ok(Self::$variant),)*
                    _ => Err($crate::error::Error::Database(format!("it has the unknown value {text:?}"))),
                }
            }
        }
    };
}

pub(super) use stored_enum;
