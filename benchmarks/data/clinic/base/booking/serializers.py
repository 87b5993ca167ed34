from django.utils import timezone
from rest_framework import serializers

from . import ages, phones
from .models import Appointment, Owner, Pet, Vet


class OwnerSerializer(serializers.ModelSerializer):
    discount_percent = serializers.IntegerField(read_only=True)

    class Meta:
        model = Owner
        fields = ["id", "name", "phone", "wants_texts", "discount_percent"]

    def validate_phone(self, value):
        if not value:
            return value
        try:
            return phones.normalise(value)
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from error


class PetSerializer(serializers.ModelSerializer):
    age = serializers.SerializerMethodField()

    class Meta:
        model = Pet
        fields = ["id", "name", "species", "born_on", "vaccinated_on", "age"]

    def get_age(self, pet):
        return ages.describe_age(pet.born_on, timezone.localdate())

    def validate_born_on(self, value):
        if value > timezone.localdate():
            raise serializers.ValidationError("The date of birth is in the future.")
        return value


class VetSerializer(serializers.ModelSerializer):
    class Meta:
        model = Vet
        fields = ["id", "name"]


class AppointmentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Appointment
        fields = ["id", "pet", "vet", "kind", "starts_at", "ends_at", "status", "fee_pence"]
        read_only_fields = ["ends_at", "status", "fee_pence"]

    def validate_pet(self, pet):
        user = self.context["request"].user
        if not user.is_staff and pet.owner.user_id != user.pk:
            raise serializers.ValidationError("You have no such pet.")
        return pet


class RescheduleSerializer(serializers.Serializer):
    starts_at = serializers.DateTimeField()


class CompleteSerializer(serializers.Serializer):
    fee_pence = serializers.IntegerField(min_value=0, max_value=1_000_000, required=False)


class DaySerializer(serializers.Serializer):
    day = serializers.DateField()


class SlotQuerySerializer(DaySerializer):
    kind = serializers.ChoiceField(Appointment.Kind.choices, default=Appointment.Kind.CHECKUP)


class PeriodSerializer(serializers.Serializer):
    first = serializers.DateField()
    last = serializers.DateField()

    def validate(self, attrs):
        if attrs["last"] < attrs["first"]:
            raise serializers.ValidationError("The period ends before it starts.")
        return attrs
