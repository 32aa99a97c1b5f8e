"""Models of a few hundred kilobytes, with random weights, in the real classes."""

import diffusers as df
import tokenizers
import torch
import transformers as tf

from annotate_app.loop.reasoner import steps

CHAT = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
_SAID = '{"gaps": []} {"keep": 1} {"prompt": "Request: Results for: Fact: Picture shows"}'


def tokenizer(length, **more):
    core = tokenizers.ByteLevelBPETokenizer()
    special = ["<|end|>", "<|system|>", "<|user|>", "<|assistant|>", "<|pad|>"]
    texts = [steps.ROLE, steps.GATE, steps.FILTER, steps.INTEGRATE, _SAID]
    core.train_from_iterator(texts, 700, 1, show_progress=False, special_tokens=special)
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core._tokenizer,
        eos_token="<|end|>",
        pad_token="<|pad|>",
        model_max_length=length,
        **more,
    )


_TEXT = {"vocab_size": 700, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
_IDS = {"bos_token_id": 1, "eos_token_id": 0, "pad_token_id": 4}
_VAE = {
    "block_out_channels": (8, 8),
    "down_block_types": ("DownEncoderBlock2D",) * 2,
    "up_block_types": ("UpDecoderBlock2D",) * 2,
    "norm_num_groups": 2,
    "latent_channels": 4,
    "layers_per_block": 1,
}


def _clip(kind=tf.CLIPTextModel):
    return kind(tf.CLIPTextConfig(**_TEXT, **_IDS, num_hidden_layers=2, projection_dim=16))


def _unet(**more):
    return df.UNet2DConditionModel(
        sample_size=8,
        block_out_channels=(16, 16),
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        layers_per_block=1,
        norm_num_groups=4,
        attention_head_dim=2,
        **more,
    )


def _ddim():
    return df.DDIMScheduler(steps_offset=1, clip_sample=False, beta_end=0.005)


def unet():
    parts = df.AutoencoderKL(**_VAE), _clip(), tokenizer(77), _unet(cross_attention_dim=16), _ddim()
    return df.StableDiffusionPipeline(*parts, None, None, requires_safety_checker=False)


def xl():
    net = _unet(
        cross_attention_dim=32,
        addition_embed_type="text_time",
        addition_time_embed_dim=4,
        projection_class_embeddings_input_dim=40,
    )
    encoders = _clip(), _clip(tf.CLIPTextModelWithProjection)
    return df.StableDiffusionXLPipeline(
        df.AutoencoderKL(**_VAE), *encoders, tokenizer(77), tokenizer(77), net, _ddim()
    )


def sd3():
    net = df.SD3Transformer2DModel(
        sample_size=8,
        in_channels=4,
        out_channels=4,
        num_layers=2,
        attention_head_dim=8,
        num_attention_heads=2,
        joint_attention_dim=32,
        caption_projection_dim=16,
        pooled_projection_dim=32,
    )
    t5 = tf.T5EncoderModel(
        tf.T5Config(vocab_size=700, d_model=32, d_kv=8, d_ff=8, num_layers=1, num_heads=2)
    )
    clips = [
        part for _ in range(2) for part in (_clip(tf.CLIPTextModelWithProjection), tokenizer(77))
    ]
    vae = df.AutoencoderKL(**_VAE, shift_factor=0.1, scaling_factor=1.5)
    return df.StableDiffusion3Pipeline(
        net, df.FlowMatchEulerDiscreteScheduler(), vae, *clips, t5, tokenizer(512)
    )


def klein():
    net = df.Flux2Transformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=16,
        num_attention_heads=1,
        joint_attention_dim=48,
        axes_dims_rope=(4, 4, 4, 4),
        guidance_embeds=False,
    )
    text = tf.Qwen3Config(
        **_TEXT | {"num_attention_heads": 1},
        **_IDS,
        num_hidden_layers=27,
        num_key_value_heads=1,
        head_dim=8,
    )
    vae = df.AutoencoderKLFlux2(**_VAE, mid_block_add_attention=False)
    vae.bn.running_mean += 0.2
    schedule = df.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True)
    return df.Flux2KleinPipeline(
        schedule,
        vae,
        tf.Qwen3ForCausalLM(text),
        tokenizer(100_000, chat_template=CHAT),
        net,
        is_distilled=True,
    )


def save(family, folder):
    torch.manual_seed(0)
    globals()[family]().save_pretrained(folder)
    return folder


def save_chat_model(folder):
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    config = tf.LlamaConfig(**_TEXT | shape, **_IDS, initializer_range=0.08)
    model = tf.LlamaForCausalLM(config)
    model.lm_head.weight.data *= 4  # a LoRA leaves it frozen, and must still reach certainty
    model.save_pretrained(folder)
    tokenizer(2048, chat_template=CHAT).save_pretrained(folder)
    return folder
