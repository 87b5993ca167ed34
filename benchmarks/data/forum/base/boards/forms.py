from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User

from .models import Post

MAX_LINKS = 3


def limit_links(body):
    if body.count("http://") + body.count("https://") > MAX_LINKS:
        raise forms.ValidationError(f"A post can have at most {MAX_LINKS} links.")


class SignUpForm(UserCreationForm):
    email = forms.EmailField()

    class Meta(UserCreationForm.Meta):
        fields = ["username", "email"]

    def clean_email(self):
        email = self.cleaned_data["email"]
        if User.objects.filter(email__iexact=email).exists():
            raise forms.ValidationError("That address already has an account.")
        return email


class ThreadForm(forms.Form):
    title = forms.CharField(min_length=5, max_length=120)
    body = forms.CharField(max_length=5000, widget=forms.Textarea, validators=[limit_links])

    def clean_title(self):
        title = " ".join(self.cleaned_data["title"].split())
        if title.isupper():
            raise forms.ValidationError("Please do not shout.")
        return title


class PostForm(forms.ModelForm):
    class Meta:
        model = Post
        fields = ["body"]

    def clean_body(self):
        body = self.cleaned_data["body"]
        limit_links(body)
        return body
