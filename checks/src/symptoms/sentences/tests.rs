use super::*;

#[test]
fn a_complaint_is_known_in_many_wordings() {
    for (symptom, lines) in [
        (
            &APP_HAS_NO_GPU,
            &[
                "No GPU detected",
                "WARNING: no supported AMD GPUs were found.",
                "The app can't find my graphics card",
                "GPU is not being used",
                "LM Studio doesn't recognise the 7800 XT",
                "CUDA unavailable",
                "found 0 HIP devices",
                "Num GPUs Available:  0",
                "It falls back to the CPU",
                "It uses the processor only.",
                "load_tensors: offloaded 0/33 layers to GPU",
            ][..],
        ),
        (&TORCH_HAS_NO_GPU, &["rocminfo is fine but PyTorch does not see the GPU"]),
        (&ONLY_THE_CPU, &["`rocminfo` only shows my CPU", "rocminfo does not list the GPU."]),
        (&OPENCL_HAS_NO_GPU, &["clinfo finds no GPU"]),
        (&WORK_HANGS, &["It hangs at the first tensor.", "Training never finishes"]),
        (&HANG, &["Ollama is stuck loading the model", "the script does not exit"]),
        (&SLOW, &["It is painfully slow", "I only get 3 tok/s"]),
        (&OUT_OF_MEMORY, &["It runs out of VRAM", "OOM at step 40"]),
        (&CRASH, &["The server crashes", "it segfaults"]),
        (&WRONG_OUTPUT, &["I get black images", "loss: nan", "The answer is gibberish"]),
        (&PIP_FAILED, &["pip install fails"]),
        (&ERROR, &["ROCm doesn't work"]),
    ] {
        for line in lines {
            assert!(line.has(PHRASES), "{line}");
            let found = Vec::from_iter(symptoms_of(line).iter().map(|symptom| symptom.key));
            assert_eq!(found, [symptom.key], "{line}");
        }
    }
}

#[test]
fn denials_warnings_and_other_meanings_are_no_complaint() {
    for line in [
        "No more crashes, and it is not slow.",
        "It freezes the encoder on the GPU.",
        "Using a slow image processor",
        "UserWarning: this path is slower",
        "Lower the batch size to avoid OOM",
        "<frozen runpy>:128",
        "I'm stuck, please help",
        "No NVIDIA GPU detected",
        "lspci does not show my GPU",
        "rocminfo does not show the GPU's name",
        "No audio device found",
        "Running on the CPU works",
        "Flash attention is not available on this GPU",
        "Does it crash for you?",
        "found 1 ROCm devices",
    ] {
        assert!(symptoms_of(line).is_empty(), "{line}");
    }
}
