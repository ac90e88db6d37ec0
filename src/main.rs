fn main() -> std::process::ExitCode {
    threadgate::cli::main()
}
