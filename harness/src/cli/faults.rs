pub(super) fn run(_: &super::args::FaultArgs) -> Result<crate::report::Exit, crate::InputError> {
    Ok(crate::report::Exit::Usage)
}
